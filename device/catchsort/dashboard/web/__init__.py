"""The pages: one blueprint for each tab."""
