"""What each word says about whether a text is English."""

from functools import cache
from importlib.resources import files

COMMON, KNOWN, NAME, UNKNOWN_NAME, UNKNOWN, FOREIGN = 0.6, 0.3, -0.8, -1.6, -2.4, -4.0
"""Roughly the log-odds of English that a word of each kind adds."""

_COMMON_FROM = 100  # uses in the million words behind TextBlob's spelling list

# English of the social web, which is newer than TextBlob's lists.
_RECENT = """
    af antifa antivax antivaxxer antivaxxers app bot bots bro bruh bs btw clickbait coronavirus covid cringe
    debunk debunked deepfake disinfo dm facebook fakenews ffs fyi google ha haha hahaha hmm idk ikr imho imo
    instagram libtard libtards lmfao lockdown maga meh meme memes misinfo msm ngl nope oof plandemic pls plz
    podcast ppl psyop reddit retweet rofl scam scammer selfie sheeple smh stfu sus tbh thx tiktok troll trolls
    tweet tweets twitter ugh vax vaxxed website wifi woke wow wth xd yay yep yikes youtube yup
"""
# The commonest words of other languages in Latin letters, but for those that are as common in English.
_FOREIGN = """
    aber alle alles auch auf aus bei bin bis das dass dem den der des doch ein eine einen er es für gibt ich
    ihr im ist kann kein keine mal mehr mir mit nach nein nicht noch nur schon sehr sich sie sind und uns vom
    von wer wie wir wird zu zum
    au aussi aux avec bien bon ça ce ces cette dans du elle en est et faux il ils je le les mais merci moi ne
    nous oui pas peu qu que quel quelle qui quoi rien sont suis sur tous tout très trop un une vous
    como de del el ella esa ese eso esta este esto hay la las lo los mas más muy nada para pero por porque qué
    se ser si sí su sus todo todos una uno
    anche che ci della di gli lui molto non perché più questo sono tutto tutti
    ao da é ele em isso mesmo muito na nao não sem tem tudo um uma você
    dat deze dit een geen het ik maar niet ook op te voor wat wel zijn
    att det ett ikke inte jag jeg och og är
    czy jak jest nie się  bir bu çok değil  dan ini itu tidak yang  ang mga naman ng  bhai hai kya nahi
"""
# Marks of both: "im", "de Gaulle", "non-stop", "UN", "Los Angeles".
_ALSO_ENGLISH = "au bin bon da dan de del dem den el em en er et hay im la las los mal na non op sus un"


@cache
def word_weights() -> dict[str, float]:
    """By the word in lower case."""
    from textblob.en import sentiment

    def listed(name: str) -> list[list[str]]:
        lines = (files("textblob.en") / name).read_text(encoding="utf-8").splitlines()
        return [line.split() for line in lines if line and not line.startswith(";;;")]

    tagged = [word for word, tag, *_ in listed("en-lexicon.txt") if tag != "FW"]
    counted = listed("en-spelling.txt")
    kinds = {
        NAME: [*map(str.lower, tagged), *(word for word, _ in counted)],
        KNOWN: [*filter(str.islower, tagged), *sentiment.keys(), *_RECENT.split()],
        COMMON: [word for word, uses in counted if int(uses) >= _COMMON_FROM],
        FOREIGN: _FOREIGN.split(),
        UNKNOWN_NAME: _ALSO_ENGLISH.split(),
    }
    return {word: weight for weight, words in kinds.items() for word in words}
