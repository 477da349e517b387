"""Options that several commands share."""

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print results as JSON.")
