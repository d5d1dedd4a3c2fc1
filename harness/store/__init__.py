"""What is kept on disk: run folders, checkpoints, their keys and their migrations."""
