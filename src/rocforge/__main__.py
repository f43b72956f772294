"""`python -m rocforge`."""

from rocforge.tasks.program import main

main()
