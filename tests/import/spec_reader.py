"""Reads an imported spec, and fails on anything but comments and literal tables."""

import re

TOKEN = re.compile(r'\s+|--[ -~]*\n|("\w+"|[a-z_]+|[0-9][0-9.e+-]*|[{}=,])')


def tokens_of(text):
    tokens, at = [], 0
    while at < len(text):
        match = TOKEN.match(text, at)
        assert match, f"not a literal: {text[at : at + 40]!r}"
        tokens += [match[1]] if match[1] else []
        at = match.end()
    return tokens[::-1]


def value_of(tokens):
    token = tokens.pop()
    if token != "{":
        return True if token == "true" else token.strip('"') if token[0] == '"' else float(token)
    fields, items = {}, []
    while tokens[-1] != "}":
        if tokens[-2] == "=":
            name, _ = tokens.pop(), tokens.pop()
            fields[name] = value_of(tokens)
        else:
            items.append(value_of(tokens))
        if tokens[-1] == ",":
            tokens.pop()
    tokens.pop()
    return fields or items


def kernels_of(text):
    """Each `moe` of the spec by name, in order."""
    assert "--[" not in text
    tokens, kernels = tokens_of(text), {}
    assert tokens.pop() == "targets" and value_of(tokens)
    while tokens:
        assert tokens.pop() == "moe"
        name = value_of(tokens)
        kernels[name] = value_of(tokens)
    return kernels


def comment_of(text):
    return " ".join(" ".join(re.findall(r"^--(.*)", text, re.MULTILINE)).split())
