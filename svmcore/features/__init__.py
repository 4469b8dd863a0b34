"""From raw rows to the numbers that a kernel machine takes, and from its output to an answer.

    rows --records.read_rows--> Rows --Features.apply--> Z --Machine--> output --Target--> answer

Every step is data, fitted on training rows and stored in the artifact.
"""
