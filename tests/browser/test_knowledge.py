from playwright.sync_api import expect

from tests.support.browser import check_accessibility


def test_from_a_folder_to_a_passage_and_a_helpdesk(page, site, provider, tmp_path):
    site.create("/llm-configurations", name="Scripted", base_url=provider.url, model="test-model")
    folder = tmp_path / "handbook"
    files = {f"notes/{number}.txt": f"Note {number}." for number in range(55)}
    files |= {"fees.md": "Filler.\n\n" * 200 + "# Fees\n\nFees are reimbursed.", "torn.pdf": "No.", ".env": "KEY=1"}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

    page.goto("/knowledge/embeddings/")
    page.get_by_label("A provider").check()
    expect(page.get_by_text("Text will leave this machine")).to_be_visible()
    check_accessibility(page)
    page.get_by_label("Keywords only").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Knowledge").click()
    page.get_by_role("link", name="New knowledge base").click()
    page.get_by_label("Name").fill("Handbook")
    page.keyboard.press("Enter")

    page.allow_errors("ERR_FAILED")
    page.route("**/documents/", lambda route: route.abort(), times=1)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a folder").press("Enter")
    chooser.value.set_files(folder)
    expect(page.locator("#unsent")).to_contain_text("50 files may not have arrived.")
    page.get_by_role("button", name="Send again").click()
    expect(page.locator("#outcome")).to_have_text("Files: 57 added, 1 hidden and passed over.")
    expect(page.locator(".tabs a")).to_have_text(["All 57", "Pending 0", "Failed 1"])
    check_accessibility(page)
    page.get_by_role("link", name="Failed 1").click()
    expect(page.locator(".documents")).to_contain_text("handbook/torn.pdf It is corrupt")

    page.get_by_label("Search the documents").fill("fee reimbursement")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="handbook/fees.md").first.click()
    passage = page.get_by_role("region", name="The passage")
    expect(passage).to_have_text("Fees Fees are reimbursed.")
    expect(passage).to_be_in_viewport()
    expect(passage).to_be_focused()
    check_accessibility(page)

    page.get_by_role("link", name="Handbook", exact=True).click()
    page.get_by_role("button", name="Ask a helpdesk").click()
    page.get_by_role("link", name="Settings", exact=True).click()
    expect(page.get_by_role("checkbox", name="Handbook Private")).to_be_checked()
