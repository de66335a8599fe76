from fitline.cli.main import run

run()
