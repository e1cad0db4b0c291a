"""What is worked out from a campaign that the reader has opened, alike for every package that needs it."""
