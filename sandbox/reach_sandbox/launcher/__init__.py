"""The trusted process that starts, watches and ends all others.

Templates are forked from it, so no handler, argument, result or secret may enter its memory.
"""
