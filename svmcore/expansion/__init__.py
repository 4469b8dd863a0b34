"""The kernel expansion, the sum of coefficient * K(support vector, x), for every pair of classes at once.

`loops` computes it, `forms` holds the support vectors as those loops read them, and `whole` picks the form.
"""
