"""kshot's models written again in PyTorch, from the papers' equations, with the same weight names.

The tests compare kshot with it, and the benchmarks time it. It takes one episode at a time.
"""
