"""From texts to their tokens' ids. A program, which `text` runs with a call in JSON on its input.

Loading a tokenizer holds the interpreter's lock for a second, and takes 400 MB that are never
given back.
"""

import json
import sys

from tokenizers import Tokenizer

if __name__ == "__main__":
    file, texts = json.load(sys.stdin)
    tokenizer = Tokenizer.from_file(file)
    tokenizer.encode_special_tokens = True  # So that "<eos>" in a text stays text.
    json.dump([tokenizer.encode(text).ids for text in texts], sys.stdout)
