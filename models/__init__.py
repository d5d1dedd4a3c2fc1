"""Long-Trans-Extr, the layers that systems share, and the trainer."""
