"""`LanguageModel`, and the files that hold one."""
