#!/usr/bin/env python3
from teamsite.cli import main

if __name__ == "__main__":
    main()
