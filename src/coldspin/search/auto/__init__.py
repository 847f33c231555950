"""The default search: a table of subsolvers, and the scheduler that runs it."""
