"""The scripts that put no spaces between words, as the insides of character classes."""

HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
KATAKANA = "\u30a0-\u30ff\uff66-\uff9f"
_HIRAGANA = "\u3040-\u309f"
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
LETTERS = HAN + KATAKANA + _HIRAGANA + _SOUTHEAST_ASIAN
#: Full-width punctuation, with the curly quotes that Chinese uses.
PUNCTUATION = "\u3001-\u3004\u3008-\u301f\uff01-\uff0f\uff1a-\uff20\uff3b-\uff3d\uff5b-\uff65\u201c\u201d"
