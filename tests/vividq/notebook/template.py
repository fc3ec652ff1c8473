"""A stand-in for the organisers' notebook, with the same names and the same shape."""

import nbformat
from nbformat import v4

THEIR_NAMES = {
    *("FINAL_EVALUATION_MODE", "os", "Image", "plt", "typing", "glob", "ImageDataset", "mse", "color_cost"),
    *("quantization_score", "show_quantization_results", "evaluate_algorithm"),
}
HELPERS = """import glob, os, typing
import numpy as np
from PIL import Image
plt = None

class ImageDataset: pass
def mse(a, b): return "theirs"
def color_cost(a): return "theirs"
def quantization_score(a, b): return "theirs"
"""
BASELINE = "# Twoje rozwiązanie\ndef your_quantization_algorithm(img):\n    return img // 64 * 64"
EVALUATION = """def show_quantization_results(a, b): pass
def evaluate_algorithm(algorithm, folder): raise SystemExit("This cell ran in the final evaluation.")

if not FINAL_EVALUATION_MODE:
    evaluate_algorithm(your_quantization_algorithm, "valid_data")
"""


def make_template(solutions=1):
    text = "# Kwantyzacja kolorów\n![](attachment:a.png)\ndef your_quantization_algorithm(img): żółć"
    cells = [
        v4.new_markdown_cell(text, attachments={"a.png": {"image/png": "iVBORw0KGgo="}}),
        v4.new_code_cell("FINAL_EVALUATION_MODE = False", metadata={"id": "x1", "colab": {"height": 9}}),
        v4.new_code_cell(HELPERS),
        *[v4.new_code_cell(BASELINE, metadata={"id": "x2"}) for _ in range(solutions)],
        v4.new_code_cell(
            EVALUATION, execution_count=7, outputs=[v4.new_output("stream", text="Wynik: 9181\n")]
        ),
    ]
    for cell in cells:
        del cell["id"]
    metadata = {
        "colab": {"provenance": []},
        "language_info": {"name": "python", "file_extension": ".py", "nbconvert_exporter": "python"},
    }
    return nbformat.from_dict({"nbformat": 4, "nbformat_minor": 0, "metadata": metadata, "cells": cells})
