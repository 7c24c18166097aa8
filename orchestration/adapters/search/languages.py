"""The commonest words of the languages that share the Latin script and have a Snowball stemmer."""

from collections import Counter
from collections.abc import Collection, Iterable

from orchestration.engine.context.words import words

_LISTS = {
    "english": "the of and to a in is that for it as was with be by on not are or this from at which an have has had"
    " were been they their we you your our i my me do does did can if what when where who why how will would there",
    "german": "der die das und in den von zu mit sich des auf für ist im dem nicht ein eine einer einen als auch es an"
    " werden aus er hat dass sie nach wird bei wurde sind war wie was wer wo wann welche welcher welches ich wir",
    "french": "le la les de des du un une et en à est que qui dans pour pas au aux sur par ce cette il elle sont avec"
    " se ne ou l d qu je nous vous quel quelle quels comment quand combien",
    "spanish": "el la los las de del que y en un una es se no por con para su sus al lo como más o fue son yo mi cuál"
    " quién cuándo dónde cuántos",
    "portuguese": "o a os as de do da dos das que e em um uma para com não no na por se ao como mais foi são ou eu qual"
    " quem quando onde quantos",
    "italian": "il lo la i gli le di del della dei che e in un una per con non sono si da al alla nel nella come più"
    " l quale chi quando dove quanti",
    "dutch": "de het een van en in is dat op te zijn voor met die niet aan er ook als bij door naar wordt worden ik je"
    " wij wat wie waar hoe welke",
    "swedish": "och i att det som en på är av för med till den har de inte om ett från kan jag vad vem hur när vilken",
    "danish": "og i at det som en på er af for med til den har de ikke om et fra kan jeg blev efter hvad hvem hvordan",
    "norwegian": "og i å det som en på er av for med til den har de ikke om et fra kan jeg ble etter hva hvem hvordan",
    "finnish": "ja on ei että oli se hän mutta ovat kun tai myös sekä joka jos kuin mukaan ole sen mikä mitä kuka",
    "polish": "i w na z się nie do że to jest o jak od po przez dla oraz są czy lub który które co kto gdzie kiedy ile",
    "czech": "a v se na je že s z o do to pro jako ale nebo jsou byl který která které při podle co kdo kde kdy jak",
    "romanian": "și de în la a cu pe care din este un o nu pentru că se mai sunt fost sau al ce cine unde când cum",
    "hungarian": "a az és hogy nem is egy van meg volt csak vagy mint kell ez azt szerint már mi ki hol mikor hogyan",
    "turkish": "ve bir bu da de için ile olarak çok daha olan gibi en ise veya kadar sonra ne kim nerede hangi nasıl",
    "indonesian": "yang dan di dengan untuk dari ini itu dalam tidak pada adalah ke akan atau oleh apa siapa bagaimana",
}
COMMON_WORDS = {language: frozenset(words(listed)) for language, listed in _LISTS.items()}
LANGUAGES = tuple(_LISTS)
"""Stored keywords name a language by its position, so add new ones at the end."""


def language_of(used: Collection[str], among: Iterable[str] = LANGUAGES, *, least: int) -> str:
    """The one of which most common words are used, or nothing if those are fewer than `least`."""
    votes = Counter({language: sum(word in used for word in COMMON_WORDS[language]) for language in among})
    return next((language for language, count in votes.most_common(1) if count >= least), "")
