from playwright.sync_api import expect

from tests.support.browser import check_accessibility


def test_from_a_folder_to_a_passage_and_a_helpdesk(page, site, provider, tmp_path):
    site.create("/llm-configurations", name="Scripted", base_url=provider.url, model="test-model")
    folder = tmp_path / "handbook"
    files = {f"notes/{number}.txt": f"Note {number}." for number in range(49)}
    files |= {"fees.md": "Filler.\n\n" * 60 + "# Fees\n\nFees are reimbursed.", "torn.pdf": "No.", ".env": "KEY=1"}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

    page.goto(f"/knowledge/{site.create('/knowledge-bases', name='Handbook')['id']}/")
    page.allow_errors("ERR_FAILED")
    page.route("**/documents/", lambda route: route.abort(), times=1)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a folder").press("Enter")
    chooser.value.set_files(folder)
    expect(page.locator("#unsent")).to_contain_text("50 files may not have arrived.")
    page.get_by_role("button", name="Send again").click()
    expect(page.locator("#outcome")).to_have_text("Files: 51 added, 1 hidden and passed over.")
    expect(page.locator(".tabs a")).to_have_text(["All 51", "Pending 0", "Failed 1"])
    page.get_by_role("link", name="Failed 1").click()
    expect(page.locator(".documents")).to_contain_text("handbook/torn.pdf It is corrupt")
    check_accessibility(page)

    page.get_by_label("Search the documents").fill("fee reimbursement")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="handbook/fees.md").first.click()
    passage = page.get_by_role("region", name="The passage")
    expect(passage).to_have_text("Fees Fees are reimbursed.")
    expect(passage).to_be_in_viewport()
    expect(passage).to_be_focused()

    page.get_by_role("link", name="Handbook", exact=True).click()
    page.get_by_role("button", name="Ask a helpdesk").click()
    expect(page.get_by_placeholder("Message Handbook helpdesk")).to_be_visible()
