"""Times riata against its peers at equal accuracy: `python -m benchmarks.race --help`.

families/  the races: data, contenders and goals. A new family of models adds a file here.
entries/   how each library is called
judges/    how accuracy is measured
"""
