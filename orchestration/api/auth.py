from orchestration.models import ApiToken, User


def user_for_token(token: str) -> User | None:
    return User.objects.filter(tokens__digest=ApiToken.digest_of(token), is_active=True).first()
