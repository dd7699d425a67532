"""Changes to the links that make PageRank fair: candidates are found, scored and selected."""
