"""The layers of a network, with their backward passes."""

from ...dtypes import FLOATS
from ..aten.parameters import BOOL, FLOAT, INT, INTS
from .rows import Declared, legacy, one_of, only, required, unused

_WINDOW: dict[str, Declared] = {
    "strides": INTS,
    "pads": INTS,
    "dilations": (1,) * 5,
    "groups": 1,
    "offset_x": only(0),
}
_2D, _3D = _WINDOW | {"data_format": only("NCHW")}, _WINDOW | {"data_format": only("NCDHW")}
_AVERAGE: dict[str, Declared] = {
    "ksize": INTS, "strides": INTS, "pads": (0, 0, 0, 0), "ceil_mode": False, "exclusive": True, "divisor_override": 0,
    "padding_mode": only("CALCULATED"), "data_format": only("NCHW"), "global_pooling": only(False),
}  # fmt: skip
_MAXIMUM: dict[str, Declared] = {"ksize": INTS, "strides": INTS, "pads": INTS, "ceil_mode": False}
_LSTM = {
    "direction": one_of("UNIDIRECTIONAL", "REDIRECTIONAL"), "gate_order": one_of("ijfo", "ifjo"), "forget_bias": only(0.0), "use_peephole": only(False),
    "cell_clip": only(-1.0), "num_proj": only(0), "time_major": only(True),
}  # fmt: skip
_CELL = _LSTM | {
    "direction": only("UNIDIRECTIONAL"), "cell_type": only("LSTM"), "cell_depth": only(1), "keep_prob": only(1.0), "activation": only("tanh"),
    "recurrent_activation": only("sigmoid"), "stateful": only(False), "merge_mode": only("concat"), "is_training": unused(BOOL),
}  # fmt: skip
_REDUCTION = one_of("mean", "sum", "none")

FAMILIES = {
    "Convolution": (
        *legacy("Conv2D", "x filter [bias] [offset_w:refused] -> y", FLOATS, **_2D),
        *legacy("Conv3D", "x filter [bias] [offset_w:refused] -> y", FLOATS, **_3D),
        *legacy("Conv2DTranspose", "input_size:ints x filter [bias] [offset_w:refused] -> y", FLOATS, output_padding=(0,) * 4, **_2D),
        *legacy("Conv3DTranspose", "input_size:ints x filter [bias] [offset_w:refused] -> y", FLOATS, output_padding=(0,) * 5, **_3D),
        *legacy("Conv2DBackpropInput", "input_size:ints filter out_backprop -> y", FLOATS, **_2D),
        *legacy("Conv3DBackpropInput", "input_size:ints filter out_backprop -> y", FLOATS, **_3D),
        *legacy("Conv2DBackpropFilter", "x filter_size:ints out_backprop -> y", FLOATS, **_2D),
        *legacy("Conv3DBackpropFilter", "x filter_size:ints out_backprop -> y", FLOATS, **_3D),
    ),
    "Pooling and interpolation": (
        *legacy("AvgPoolV2", "x -> y", FLOATS, **_AVERAGE),
        *legacy("AvgPoolV2Grad", "orig_input_shape:ints input_grad -> out_grad", FLOATS, **_AVERAGE),
        *legacy("AdaptiveAvgPool2d=AdaptiveAvgPool2d", "x -> y", FLOATS, output_size=INTS),
        *legacy("AdaptiveAvgPool2dGrad", "input_grad -> output_grad", FLOATS, orig_input_shape=INTS),
        *legacy("MaxPoolWithArgmaxV1", "x -> y argmax", FLOATS, **_MAXIMUM, dilation=(1, 1, 1, 1)),
        *legacy("MaxPoolGradWithArgmaxV1", "x grad argmax:unread -> y", FLOATS, **_MAXIMUM, dilations=(1, 1, 1, 1)),
        *legacy("ResizeNearestNeighborV2", "x size:ints -> y", FLOATS, align_corners=only(False), half_pixel_centers=only(False)),
        *legacy("ResizeNearestNeighborV2Grad", "grads size:ints -> y", FLOATS, align_corners=only(False), half_pixel_centers=only(False)),
        *legacy("ResizeBilinearV2", "x size:ints -> y", FLOATS, align_corners=False, half_pixel_centers=False),
        *legacy("ResizeBilinearV2Grad", "grads original_image:unread -> y", FLOATS, align_corners=False, half_pixel_centers=False),
    ),
    "Norms": (
        *legacy("BNInfer", "x scale offset mean variance -> y", FLOATS, epsilon=FLOAT),
        *legacy("BNInferGrad", "grads scale batch_variance -> x_backprop", FLOATS, epsilon=1e-4),
        *legacy("BNTrainingReduce BN3DTrainingReduce", "x -> sum square_sum", FLOATS, epsilon=unused(FLOAT)),
        *legacy("BNTrainingUpdate BN3DTrainingUpdate", "x sum square_sum scale offset mean variance -> y mean variance batch_mean batch_variance", FLOATS,
                factor=FLOAT, epsilon=FLOAT),
        *legacy("BNTrainingUpdateGrad BN3DTrainingUpdateGrad", "grads x batch_mean batch_variance -> diff_scale diff_offset", FLOATS, epsilon=1e-4),
        *legacy("BNTrainingReduceGrad BN3DTrainingReduceGrad", "grads x diff_scale diff_offset scale batch_mean batch_variance -> y", FLOATS, epsilon=1e-4),
        *legacy("GroupNormSwish", "x gamma beta -> y mean rstd", FLOATS, num_groups=INT, eps=1e-5, activate_swish=True),
        *legacy("LayerNormV3", "x gamma beta -> y mean rstd", FLOATS, begin_norm_axis=0, begin_params_axis=unused(INT), epsilon=1e-5),
        *legacy("LayerNormGrad", "dy x variance mean gamma -> pd_x pd_gamma pd_beta", FLOATS),
    ),
    "Recurrent layers": (
        *legacy("DynamicRNN", "x w b [seq_length] init_h init_c -> y output_h output_c i j f o tanhc", FLOATS, **_LSTM,
                cell_type=only("LSTM"), cell_depth=only(1), keep_prob=only(1.0), activation=only("tanh"), is_training=unused(BOOL)),
        # torch_npu passes this operator's cell type as a boolean, and its depth as 0.
        *legacy("DynamicRNNGrad",
                "x w b y:unread init_h init_c h:unread c:unread dy dh dc i:unread j:unread f:unread o:unread tanhct:unread [seq_length] "
                "[mask:unread] [wci:unread] [wcf:unread] [wco:unread] -> dw db dx dh_prev dc_prev", FLOATS, **_LSTM,
                cell_type=unused(BOOL), cell_depth=unused(INT), keep_prob=only(-1.0)),
        *legacy("DynamicRNNV2", "x weight_input weight_hidden [b] [seq_length:refused] init_h init_c -> y output_h output_c i j f o tanhc", FLOATS,
                **_CELL | {"gate_order": required("ifco")}),
        *legacy("DynamicRNNV2Grad",
                "x w_x w_h y:unread init_h init_c h:unread c:unread dy dh dc i j f o tanhct [seq_length:unread] [wci:unread] [wcf:unread] [wco:unread] "
                "[mask:unread] -> dw_x dw_h db dx dh_prev dc_prev", FLOATS, **_CELL | {"gate_order": required("ifjo")}),
    ),
    "Activations": (
        *legacy("HardSigmoid=Hardsigmoid HardSwish=Hardswish Mish=Mish", "x -> y", FLOATS),
        *legacy("LeakyRelu=LeakyRelu", "x -> y", FLOATS, negative_slope=0.0),
        *legacy("Elu=Elu", "x -> y", FLOATS, alpha=1.0, scale=1.0, input_scale=1.0),
        *legacy("SoftplusV2=Softplus", "x -> y", FLOATS, beta=1.0, threshold=20.0),
        *legacy("GLU=Glu", "x -> y", FLOATS, dim=-1),
        *legacy("PRelu=Prelu", "x weight -> y", FLOATS),
        *legacy("HardSigmoidGrad=HardsigmoidBackward HardSwishGrad=HardswishBackward MishGrad=MishBackward SiluGrad=SiluBackward ReluGrad", "grad x -> y", FLOATS),
        *legacy("SigmoidGrad TanhGrad", "y dy -> z", FLOATS),
        *legacy("GeluGrad", "dy x y:unread -> z", FLOATS),
        *legacy("LeakyReluGrad", "gradients features -> backprops", FLOATS, negative_slope=0.0),
        *legacy("EluGradV2", "grads activations -> y", FLOATS, alpha=1.0, scale=1.0, input_scale=1.0, is_result=False),
        *legacy("HardtanhGrad", "result grad -> y", FLOATS, min_val=-1.0, max_val=1.0),
        *legacy("SoftplusV2Grad=SoftplusBackward", "input_gradients input_features -> output_backprops", FLOATS, beta=1.0, threshold=20.0),
        *legacy("GLUGrad=GluBackward", "y_grad x -> x_grad", FLOATS, dim=-1),
        *legacy("PReluGrad=PreluBackward", "grads features weights -> dx da", FLOATS),
        *legacy("SoftmaxGrad", "softmax grad_softmax -> grad_x", FLOATS, axes=(-1,)),
        *legacy("LogSoftmaxGrad", "grad x -> y", FLOATS, axis=(-1,)),
    ),
    "Losses": (
        *legacy("NLLLoss", "x target:any [weight] -> y total_weight", FLOATS, reduction=_REDUCTION, ignore_index=-100),
        *legacy("NLLLossGrad", "x:unread y_grad target:any weight total_weight -> x_grad", FLOATS, reduction=_REDUCTION, ignore_index=-100),
        *legacy("MseLoss", "predict label -> y", FLOATS, reduction=_REDUCTION),
        *legacy("MseLossGrad", "predict label dout -> y", FLOATS, reduction=_REDUCTION),
        *legacy("LpLoss", "predict label -> y", FLOATS, reduction=_REDUCTION, p=only(1)),
        *legacy("L1LossGrad", "grads predict label -> y", FLOATS, reduction=_REDUCTION),
        *legacy("SmoothL1LossV2", "predict label -> loss", FLOATS, reduction=_REDUCTION, sigma=1.0),
        *legacy("SmoothL1LossGradV2", "predict label dout -> gradient", FLOATS, reduction=_REDUCTION, sigma=1.0),
        *legacy("BinaryCrossEntropy", "x y [weight] -> output", FLOATS, reduction=_REDUCTION),
        *legacy("BinaryCrossEntropyGrad", "x y grad_output [weight] -> output", FLOATS, reduction=_REDUCTION),
        *legacy("SigmoidCrossEntropyWithLogitsV2", "predict target [weight] [pos_weight] -> loss", FLOATS, reduction=_REDUCTION),
        *legacy("SigmoidCrossEntropyWithLogitsGradV2", "predict target dout [weight] [pos_weight] -> gradient", FLOATS, reduction=_REDUCTION),
    ),
}  # fmt: skip
