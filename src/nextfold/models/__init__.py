"""Candidates on the plan's folds, their blend, and the final model.

A saved run holds pickles of the classes that predict. Their modules, names and fields are
therefore part of the run format. None of them imports the engine.
"""
