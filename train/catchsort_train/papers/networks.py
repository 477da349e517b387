"""The networks that the disease paper compares."""

from catchsort_train.network.recipe import NetworkRecipe

NETWORKS = {
    "convnext-tiny": NetworkRecipe(
        "convnext_tiny.in12k_ft_in1k",
        optimizer="adamw",
        adamw_rate=1e-4,
        frozen_through="stages.1",
        silu=True,
    ),
    # The newer a1 weights have activations so spiky that INT8 ruins their features.
    "resnet50": NetworkRecipe("resnet50.tv_in1k", frozen_through="layer1"),
    "vgg16": NetworkRecipe("vgg16.tv_in1k", sgd_rate=2e-3, frozen_through="features.15"),
    "alexnet": NetworkRecipe("alexnet", sgd_rate=2e-3),
    "efficientnet-v2": NetworkRecipe("tf_efficientnetv2_s.in1k", frozen_through="blocks.1"),
    "maxvit": NetworkRecipe("maxvit_tiny_tf_224.in1k", frozen_through="stages.0"),
}
