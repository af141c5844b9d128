from shark_cli.main import app

app(prog_name="shark")
