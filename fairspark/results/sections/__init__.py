"""The parts of the summary. Each figure is declared here once."""
