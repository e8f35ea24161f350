"""Payment cards, IBANs and national identifiers, by checksum and context.

One number in ten passes a check digit, so a checksum alone never decides: the layout or the words around must agree.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from postkeep.redact import words
from postkeep.redact.findings import Span
from postkeep.redact.view import BREAK, GAP, Rule, View, any_of, local, matching, mentions

_SEPARATOR = rf"(?:-?{BREAK}|[ -]|  | - )"
_ISSUER = r"(?:[3-6]|2[1-7]|18|06)"
_DIGIT_RUN = rf"(?:^|[^\w.]|\D\.)(?:{_ISSUER}(?:{_SEPARATOR}?\d){{10,}}|[2-6]\d{{3}}(?:(?:\.|\t| \| )\d{{4}}){{3}})"
# ISO/IEC 7812: each network's leading digits, with the lengths that it issues.
_NETWORK = r"""(?x) 4\d{15} | (?:5[1-5]|2[2-7]|35|6[0245])\d{14} | 3[47]\d{13} | 3(?:0[0-5]|[689]\d)\d{11}"""
_REFERENCE = rf"\b{words.REFERENCE}(?:\.?[\s>-]*(?:{words.NUMBER}|de|{words.IS})\b){{0,3}}[\s>.:#=|°-]*$"
_IBAN_COUNTRIES = (
    "A[DELTZ]|B[AEGHIRY]|C[HRYZ]|D[EJKO]|E[EGS]|F[IKOR]|G[BEILRT]|H[NRU]|I[ELQST]|JO|K[WZ]|L[BCITUVY]|M[CDEKNRTU]|N[ILO]"
    "|OM|P[KLST]|QA|R[OSU]|S[ACDEIKMOTV]|T[LNR]|UA|V[AG]|XK|YE"
)
_IBAN = rf"(?:\b|IBAN)(?i:{_IBAN_COUNTRIES}) ?(?:{BREAK})?\d(?:{BREAK})?\d(?:{_SEPARATOR}?[A-Za-z0-9]){{4}}(?:{_SEPARATOR}?[A-Z0-9]){{7}}"
_POLISH_ACCOUNT = rf"\b\d\d(?:{_SEPARATOR}?\d{{4}}){{6}}\b"


def _valid(standard: str, number: str) -> bool:
    return bool(import_module(f"stdnum.{standard}").is_valid(number))


def _compact(number: str) -> str:
    return local(r"[\W_]+").sub("", number)


def is_reference(view: View, start: int) -> bool:
    """Whether the number at `start` is called an order, invoice, tracking or phone number."""
    return mentions(_REFERENCE, view.before(start, 50))


def _is_part(text: str, start: int, end: int) -> bool:
    """Whether a number is only part of something else: an id, an address, a path, a decimal or a phone number."""
    left = local(r"(?:[+/_%]|\w[-.]|\d,)$").search(text[max(0, start - 2) : start])
    return bool(left or local(r"[\w@%]|[-./]\w*[A-Za-z@]|[-.,]\d+(?![\d/])").match(text, end, end + 40))


def _cards(view: View) -> Iterator[Span]:
    text = view.text
    for start, end in view.spans(_DIGIT_RUN):
        if not local(rf"\d(?:{BREAK})?\d(?:{BREAK})?\d(?:{BREAK})?\d\D{{0,9}}\d{{3}}").search(text, start, end):
            continue  # a table of small numbers
        groups = [match.span() for match in local(r"\d+").finditer(text, start, end)]
        first = 0
        while first < len(groups):
            last = _card_from(view, groups, first)
            if last is not None:
                yield groups[first][0], groups[last][1]
            first = (first if last is None else last) + 1


def _card_from(view: View, groups: list[Span], first: int) -> int | None:
    """The last group of a card number that begins with the group `first`."""
    text, start = view.text, groups[first][0]
    opens = "\n" in text[groups[first - 1][1] : start] if first else not local(r"\d[ -]").match(text, max(0, start - 2), start)
    if not opens and first > 2:
        return None
    digits = ""
    for last in range(first, min(first + 7, len(groups))):
        end = groups[last][1]
        digits += text[groups[last][0] : end]
        if len(digits) > 19:
            break
        if len(digits) < 12 or len(set(digits)) == 1:
            continue
        closes = last + 1 == len(groups) or "\n" in text[end : groups[last + 1][0]]
        if not closes and local(r"\d{4} \d").match(text, groups[last + 1][0]) and len(digits) != 16:
            continue
        layout = local(BREAK).sub("~", text[start:end])
        if not local(r"[\d~]+|\d[\d~]{3,4}(?:\D{1,3}\d[\d~]{3,6}){1,3}(?:\D{1,3}\d{1,4})?").fullmatch(layout):
            continue
        known = local(_NETWORK).fullmatch(digits) and opens and (closes or local(r" \d\d/").match(text, end))
        if not _valid("luhn", digits) or _is_part(text, start, end):
            continue
        if not known and (layout.count("~") > 1 or not mentions(words.CARD, view.around(start, end, 60))):
            continue
        if not is_reference(view, groups[0][0]):
            return last
    return None


def _ibans(view: View) -> Iterator[Span]:
    """ISO 13616. The number may run on into words, so each possible end is tried."""
    text = view.text
    for start, _ in view.spans(_IBAN):
        start += 4 * text.startswith("IBAN", start)
        labelled = "iban" in view.before(start, 30).lower()
        number = ""
        for group in local(rf"{_SEPARATOR}?([A-Za-z0-9]+)|(.)").finditer(text, start, start + 100):
            number += (group[1] or "").upper()
            if group[2] or len(number) > 34:
                break
            if len(number) >= 15 and _valid("iso7064.mod_97_10", number[4:] + number[:4]):
                if labelled or import_module("stdnum.iban").is_valid(number, check_country=False):
                    yield start, group.end()


def _polish_accounts(view: View) -> Iterator[Span]:
    """At home, Poles write their IBAN without its country."""
    for start, end in view.spans(_POLISH_ACCOUNT):
        if not is_reference(view, start) and _valid(
            "iso7064.mod_97_10", (n := _compact(view.text[start:end]))[2:] + "PL" + n[:2]
        ):
            yield start, end


class _Identifier(NamedTuple):
    name: str
    standard: str | None  # the module of python-stdnum that checks it
    shape: str  # without separators
    labels: str
    unmistakable: str | None = None  # a layout that needs no label

    def rule(self) -> Rule:
        label = rf"\b{any_of(self.labels)}"
        return Rule(self.name, "national_id", f"{label}|{self.unmistakable}" if self.unmistakable else label, self.find)

    def find(self, view: View) -> Iterator[Span]:
        text = view.text
        for start, end in view.spans(rf"\b{any_of(self.labels)}"):
            opening, reach = start - len(view.before(start, 40)), view.reach(end, 600 if start < view.body else 120)
            for span in self._numbers(text, opening, reach):
                if not is_reference(view, span[0]):
                    yield span
        for start, end in view.spans(self.unmistakable) if self.unmistakable else ():
            if self._fits(text[start:end]) and not _is_part(text, start, end) and not is_reference(view, start):
                yield start, end

    def _numbers(self, text: str, start: int, end: int) -> Iterator[Span]:
        groups = list(local(r"\b(?:[A-Z]{1,6}\b|[A-Za-z]{0,6}\d[A-Za-z0-9]*)").finditer(text, start, end))
        for first, opening in enumerate(groups):
            for last in range(first, min(first + 8, len(groups))):
                if last > first and not local(rf"{_SEPARATOR}|[./]").fullmatch(
                    text, groups[last - 1].end(), groups[last].start()
                ):
                    break
                span = opening.start(), groups[last].end()
                if self._fits(text[span[0] : span[1]]) and not _is_part(text, *span):
                    yield span

    def _fits(self, written: str) -> bool:
        number = _compact(written).upper()
        return bool(local(self.shape).fullmatch(number)) and (self.standard is None or _valid(self.standard, number))


_WRAP = f"(?:{BREAK})?"
_IDENTIFIERS = (
    _Identifier(
        "us_ssn",
        None,
        r"(?!000|666)\d{3}(?!00)\d\d(?!0000)\d{4}",  # with the taxpayer numbers that begin with 9
        r"ssns?\b, ss ?#, ss (?:no|number)\b, social security, soc\.? sec, itin\b, taxpayer id",
        rf"\b[0-8]\d\d-{_WRAP}\d\d-{_WRAP}\d{{4}}\b",
    ),
    _Identifier("ca_sin", "luhn", r"\d{9}", r"(?-i:SIN|NAS)\b, social insurance, assurance sociale"),
    _Identifier("gb_nino", None, r"[A-Z]{2}\d{6}[A-D]", r"national insurance, nino\b, ni (?:number|no)\b"),
    _Identifier("gb_nhs", "gb.nhs", r"\d{10}", r"nhs\b"),
    _Identifier(
        "de_tax_id", "de.idnr", r"\d{11}", r"steuer\w* id, steuerliche\w* id, identifikationsnummer, id nr\b, tax id"
    ),
    _Identifier("de_pension", None, r"\d{8}[A-Z]\d{3}", "(?:sozial|renten)versicherungs, [sr]v (?:nummer|nr)"),
    _Identifier("de_id_card", None, r"[CFGHJ-NPRTV-Z](?=.*\d)[0-9CFGHJ-NPRTV-Z]{8}\d?", "personalausweis, ausweis"),
    _Identifier(
        "fr_nir",
        "fr.nir",
        r"[1-478]\d{5}[\dAB]\d{8}",
        r"sécurité sociale, sécu\b, nir\b, insee\b, carte vitale, social security",
        r"\b[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d\b",
    ),
    _Identifier(
        "es_dni",
        "es.dni",
        r"\d{8}[A-Z]",
        r"dni\b, d\.n\.i, nif\b, documento (?:nacional|de identidad)",
        r"\b(?:[03-9]\d|1[0-8]|2[1-9])\d{6}-?[A-Z]\b",
    ),
    _Identifier("es_nie", "es.nie", r"[XYZ]\d{7}[A-Z]", r"(?-i:NIE)\b, nif\b", r"\b[XYZ]-?\d{7}-?[A-Z]\b"),
    _Identifier("pl_pesel", "pl.pesel", r"\d{11}", "pesel"),
    _Identifier("pl_id_card", None, r"[A-Z]{3}\d{6}", r"dow(?:ód|odu|odem) osobist, (?:nr|numer) dowodu"),
    _Identifier(
        "it_fiscal_code",
        "it.codicefiscale",
        r"[A-Z]{6}\w{10}",
        "codice fiscale",
        r"\b[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]\b",
    ),
    _Identifier("nl_bsn", "nl.bsn", r"\d{9}", r"bsn\b, burgerservicenummer"),
    _Identifier("be_national", "be.nn", r"\d{11}", r"rijksregister, registre national, niss\b"),
    _Identifier("ch_ahv", "ch.ssn", r"756\d{10}", r"ahv\b, avs\b", r"\b756\.\d{4}\.\d{4}\.\d\d\b"),
    _Identifier("se_personal", "se.personnummer", r"\d{10}|\d{12}", "personnummer"),
    _Identifier("br_cpf", "br.cpf", r"\d{11}", r"cpf\b", r"\b\d{3}\.\d{3}\.\d{3}-\d\d\b"),
    _Identifier("mx_curp", "mx.curp", r"[A-Z]{4}\d{6}\w{8}", r"curp\b"),
    _Identifier("in_aadhaar", "in_.aadhaar", r"\d{12}", "aadhaa?r"),
    _Identifier("au_tfn", "au.tfn", r"\d{9}", r"tfn\b, tax file number"),
    _Identifier(
        "passport",
        None,
        r"[A-Z]{1,2}\d{6,8}|\d{9}|\d\d[A-Z]{2}\d{5}|[A-Z]{3}\d{6}|C(?=.*\d)\w{8}",
        r"passport (?:number|no\b|#), (?:reise)?pass (?:nummer|nr\b), (?:de|du) passeport, de pasaporte, paszportu",
    ),
)

RULES = (
    Rule("iban", "iban", _IBAN, _ibans),
    Rule("pl_account", "iban", _POLISH_ACCOUNT, _polish_accounts),
    *(identifier.rule() for identifier in _IDENTIFIERS),
    Rule("card_number", "card", _DIGIT_RUN, _cards),
    matching(
        "card_security_code",
        "card",
        rf"\b{any_of('cv[vc]2?, card (?:security|verification) (?:code|value), (?:karten)?prüf(?:nummer|ziffer), cryptogramme(?: visuel)?')}"
        rf"(?:{GAP}(?:code|{words.IS}))*[\s>:=#|]*(?P<secret>\d{{3,4}})\b",
    ),
)
