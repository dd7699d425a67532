"""Run the blocks on Spark, with a DataFrame join for each pass."""
