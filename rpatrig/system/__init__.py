"""What rpatrig asks of the computer that it runs on."""
