name: greeter
summary: The smallest useful charm
description: Writes a greeting to a file, and shows it as its status.
