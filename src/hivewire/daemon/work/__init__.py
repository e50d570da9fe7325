"""What agents have answered and changed, and the rules that their repositories bring."""
