"""Turns a row's name, such as "qwen3-30b q4_k/q6_k x512 invariant", into a spec and its token counts."""

import dataclasses
import re
from dataclasses import dataclass

# Hidden, intermediate, experts, k.
MODELS = {
    "qwen3-30b": (2048, 768, 128, 8),
    "qwen3-next": (2048, 512, 512, 10),
    "gpt-oss-20b": (2880, 2880, 32, 4),
    "v4-flash": (4096, 2048, 256, 6),
    "glm-air": (4096, 1408, 128, 8),
    "mixtral": (4096, 14336, 8, 2),
}
SHORT_FIELDS = {"invariant": "batch_invariant=true", "table": "addressing=table"}
GEMM_DTYPES = ("bf16", "f16", "f32", "i8", "fp8")
COUNTS = r"[1-9]\d*(?:,[1-9]\d*)*"

# Each has the groups `head`, `tokens` and `words`. A GEMM is tokens x n x k.
FORMS = [
    rf"(?P<head>router \d+/\d+)(?: x(?P<tokens>{COUNTS}))?(?P<words>(?: \S+)*)",
    rf"gemm (?:(?P<tokens>{COUNTS})x)?(?P<head>\d+x\d+)(?P<words>(?: \S+)*)",
    rf"(?P<head>(?:{'|'.join(MODELS)}) \w+(?:/\w+)?)(?: x(?P<tokens>{COUNTS}))?(?P<words>(?: \S+)*)",
]


def _lua(fields: dict[str, str]) -> str:
    return "{ " + ", ".join(f"{key} = {value}" for key, value in fields.items()) + " }"


def _field(word: str) -> tuple[str, str]:
    found = re.fullmatch(r"(\w+)=(?:(true|false|-?[\d.]+)|(\w+))", SHORT_FIELDS.get(word, word))
    if not found:
        raise ValueError(f"{word} is none of {', '.join(SHORT_FIELDS)} and FIELD=VALUE")
    return found[1], found[2] or f'"{found[3]}"'


def _routing(experts: int, k: int) -> dict[str, str]:
    return {"experts": str(experts), "k": str(k), "score": '"softmax"', "renormalize": "true"}


@dataclass(frozen=True)
class Case:
    """One kernel. `text` is set for one that comes from a spec file."""

    head: str  # "router 256/8", "2560x640" or "qwen3-30b q4_k"
    words: tuple[str, ...] = ()
    text: str = ""

    @property
    def kind(self) -> str:
        if self.text:
            return "file"
        return "layer" if self.head.split()[0] in MODELS else "router" if "/" in self.head else "gemm"

    @property
    def shape(self) -> tuple[int, ...]:
        return MODELS.get(self.head.split()[0]) or tuple(map(int, re.findall(r"\d+", self.head)))

    def name(self, tokens: int | None = None) -> str:
        if self.kind == "gemm":
            return " ".join(("gemm", f"{tokens}x{self.head}" if tokens else self.head, *self.words))
        return " ".join((self.head, *([f"x{tokens}"] if tokens else []), *self.words))

    def plus(self, words: list[str]) -> "Case":
        if words and self.text:
            raise ValueError(f"--with cannot add fields to {self.head}")
        return dataclasses.replace(self, words=tuple(dict.fromkeys((*self.words, *words))))

    def spec(self) -> str:
        """Raises ValueError for a word that it does not know."""
        return self.text or {"router": self._router, "gemm": self._gemm, "layer": self._layer}[self.kind]()

    def _router(self) -> str:
        return f'router "route" {_lua(_routing(*self.shape) | dict(map(_field, self.words)))}'

    def _gemm(self) -> str:
        fields = {"n": str(self.shape[0]), "k": str(self.shape[1]), "dtype": '"bf16"'}
        for word in self.words:
            if word in SHORT_FIELDS or "=" in word:
                fields.update([_field(word)])
            else:
                fields.update([_field(f"{'dtype' if word in GEMM_DTYPES else 'format'}={word}")])
        return f'gemm "product" {_lua(fields)}'

    def _layer(self) -> str:
        hidden, intermediate, experts, k = self.shape
        up, _, down = self.head.split()[1].partition("/")
        formats = _lua({"gate": f'"{up}"', "up": f'"{up}"', "down": f'"{down or up}"'})
        fields = {"hidden": str(hidden), "intermediate": str(intermediate), "activation": '"swiglu"'}
        fields |= {"formats": formats} | dict(_field(word) for word in self.words if word != "experts")
        if "experts" in self.words:
            return f'experts "layer" {_lua(fields | {"experts": str(experts), "k": str(k)})}'
        return f'moe "layer" {_lua(fields | {"router": _lua(_routing(experts, k))})}'


def parse(name: str) -> tuple[Case, list[int]] | None:
    """The case and the token counts in its name, which may have none."""
    for form in FORMS:
        if not re.search(r"[*?[]", name) and (found := re.fullmatch(form, " ".join(name.split()))):
            tokens = [int(count) for count in found["tokens"].split(",")] if found["tokens"] else []
            return Case(found["head"], tuple(found["words"].split())), tokens
    return None
