"""Pages, figures and CSV files made from results."""
