"""Start the full-size networks from the first layers of an ImageNet ResNet."""

from safetensors import SafetensorError, safe_open

from thicksiam_rt.training.network import SiameseNetwork

THICKENED = "timm/wide_resnet50_2.tv_in1k"
ORDINARY = "timm/resnet50.tv_in1k"


def load_imagenet(network: SiameseNetwork, file: str | None = None) -> None:
    """Copy the backbone's weights from a safetensors file, by default Hugging Face's."""
    repository = THICKENED if network.architecture.thickened else ORDINARY
    file = file or _download(repository)
    state = network.backbone.state_dict()
    try:
        with safe_open(file, "pt") as weights:
            for name, value in state.items():
                if not name.endswith("num_batches_tracked"):
                    state[name] = weights.get_tensor(name)
                if state[name].shape != value.shape:
                    raise ValueError(f"{name} is {[*state[name].shape]}, not {[*value.shape]}")
    except (SafetensorError, ValueError) as error:
        raise ValueError(f"{file} does not hold ImageNet weights that fit: {error}") from error
    state["conv1.weight"] = state["conv1.weight"].flip(1)  # From RGB to BGR.
    network.backbone.load_state_dict(state)


def _download(repository: str) -> str:
    from huggingface_hub import hf_hub_download

    try:
        return str(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        raise OSError(
            f"cannot fetch {repository} from Hugging Face; give its model.safetensors "
            f"with --imagenet FILE, or start without it by --imagenet none ({error})"
        ) from error
