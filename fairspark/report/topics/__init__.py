"""The answers to a reader's questions, which `finding.py` lists.

An answer is a generator. It yields sentences, the conclusion first, and figures. The command prints
the sentences. The page has them on its first screen, and the figures below. For a run that lacks
the numbers, such as one stored by an earlier release, an answer yields nothing.
"""
