"""One module for each thing that a reader asks.

`answers` gives a topic's lines of the finding, and `sections` its figures on the page. Both give
nothing for a run that lacks the figures, such as one stored by an earlier release.
"""
