from catchsort.cli import main

main()
