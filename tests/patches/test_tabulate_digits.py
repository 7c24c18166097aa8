from tests.sandbox.calls import needs_a_sandbox, run


@needs_a_sandbox
async def test_a_markdown_table_keeps_its_cents_unless_the_code_rounds_them():
    code = "s = pd.Series([1234567.89, 0.1 + 0.2])\nprint(s.to_markdown(), s.to_markdown(floatfmt='.0f'))"
    assert {"1234567.89", "0.3", "1234568"} <= set((await run(code)).output.split())
