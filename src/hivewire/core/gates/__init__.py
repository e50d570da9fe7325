"""Gates: whom they cover, how they are set, and what they decide."""
