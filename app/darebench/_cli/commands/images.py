"""`darebench images`: the container images."""

from typing import Annotated

import typer

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="IMAGE", help="darebench, darebench-sandbox or darebench-minio. Default: all."),
]
Registry = Annotated[
    str | None,
    typer.Option("--registry", metavar="HOST/PATH", help="Name them for this registry, and push them."),
]
Builder = Annotated[
    str, typer.Option("--builder", metavar="PROGRAM", help="docker, or one like it, such as podman.")
]
BuildArgs = Annotated[
    list[str] | None,
    typer.Option("--build-arg", metavar="NAME=VALUE", help="For the Dockerfiles, such as BASE. Repeatable."),
]


def register(app: typer.Typer) -> None:
    images = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    images.command()(build)
    app.add_typer(images, name="images", help="Build the container images.")


def build(
    names: Names = None, registry: Registry = None, builder: Builder = "docker", build_arg: BuildArgs = None
) -> None:
    """Build the images, and print their names."""
    from darebench._cli.terminal import note, say
    from darebench_controller.sandbox.images import Build, chosen_images

    job = Build(builder, registry, tuple(build_arg or ()))
    for image in chosen_images(names or (), note):
        say(job.make(image))
