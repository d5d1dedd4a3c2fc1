"""Long-Trans-Plus: predict the reference's n-grams, then extract for the best expected ROUGE."""
