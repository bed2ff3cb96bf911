"""SSGC with logistic or ridge regression on top.

model    the settings, and the fitted formula that they lead to
search   the order in which settings are tried
trials   fitting one setting, and self-training
spaces   the features that a setting gives, with the work shared between settings
"""
