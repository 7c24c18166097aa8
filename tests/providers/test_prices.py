import pytest

from orchestration.adapters.providers.prices import OwnPrice, list_price
from orchestration.engine.usage import Tokens

GATEWAY = "http://gateway.internal/v1"


@pytest.mark.parametrize(
    ("provider", "address", "model", "source"),
    [
        ("openai", "https://api.openai.com/v1", "gpt-4o", "OpenAI list price"),
        ("other", "https://api.deepseek.com/v1", "deepseek-chat", "Deepseek list price"),
        ("other", GATEWAY, "gpt-4o", "OpenAI list price"),
        ("other", GATEWAY, "gpt-oss-20b", None),
        ("other", GATEWAY, "deepseek-chat", None),
        ("ollama", "http://localhost:11434/v1", "gpt-4o", None),
        ("azure", "https://crew.openai.azure.com", "my-deployment", None),
    ],
)
def test_a_list_price_applies_only_where_the_seller_is_known(provider, address, model, source):
    price = list_price(provider, address, model)
    assert (price and price.source) == source


def test_a_list_price_charges_less_for_cached_input():
    price = list_price("openai", "", "gpt-4o")
    assert 0 < price.of(Tokens(input=2000, cached=1500)) < price.of(Tokens(input=2000))


def test_an_own_price_charges_cached_input_as_input_unless_told_otherwise():
    tokens = Tokens(input=1_000_000, cached=500_000, output=100_000)
    assert OwnPrice(2, 10).of(tokens) == 3
    assert OwnPrice(2, 10, cached=0).of(tokens) == 2
