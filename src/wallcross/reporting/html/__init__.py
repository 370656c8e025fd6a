"""A study's results as one HTML file that opens offline."""
