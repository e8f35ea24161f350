"""Made-up junk and good mail for the learner: two vocabularies that overlap, in a choice of scripts."""

import random

from support.mail import message

ALPHABETS = {
    "latin": "abcdefghijklmnopqrstuvwxyz",
    "cyrillic": "абвгдежзиклмнопрстуфхцчшыэюя",
    "han": "".join(map(chr, range(0x4E00, 0x4E00 + 400))),
    "thai": "".join(map(chr, range(0x0E01, 0x0E2E))),
}


def vocabulary(kind, script="latin"):
    chance = random.Random(f"{kind} {script}")
    return ["".join(chance.choices(ALPHABETS[script], k=2 if script == "han" else 6)) for _ in range(150)]


def _mail(kind, count, seed, script, headers):
    chance = random.Random(f"{kind} {seed}")
    words = vocabulary(kind, script) + vocabulary("common", script)
    space = "" if script in ("han", "thai") else " "
    template = message("BODY", message_id="<NAME@shop.example>", **headers).replace(b"7bit", b"8bit")
    return [
        template.replace(b"NAME", f"{seed}-{chance.getrandbits(48):x}".encode()).replace(
            b"BODY", space.join(chance.choices(words, k=40)).encode()
        )
        for _ in range(count)
    ]


def junk(count, seed=0, script="latin", **headers):
    return _mail("junk", count, seed, script, headers)


def good(count, seed=0, script="latin", **headers):
    return _mail("good", count, seed, script, headers)
