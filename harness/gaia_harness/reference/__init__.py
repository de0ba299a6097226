"""The reference's inputs and expected values. No worker ever imports this."""
