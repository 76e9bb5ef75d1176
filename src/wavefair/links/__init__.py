"""Link scheduling."""
