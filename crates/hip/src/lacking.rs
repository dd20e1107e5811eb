//! The rest of what libamdhip64 exports. A library that names one of these still loads.

use std::ffi::c_char;

use crate::border::Address;
use crate::process;
use crate::status::{Code, Status};

pub fn refuse(what: &str) -> Code {
    process::warn(format_args!("{what} is not supported"));
    Code::NOT_SUPPORTED
}

macro_rules! unsupported {
    ($($name:ident)*) => {
        api!($(fn $name() -> Status { Err(refuse(stringify!($name))) })*);
    };
}

unsupported! {
    _Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc _Z23hipDestroySurfaceObjectP13__hip_surface
    _ZN8hip_impl22hipLaunchKernelGGLImplEmRK4dim3S2_jP12ihipStream_tPPv __hipGetPCH __hipOnError hipArray3DCreate
    hipArray3DGetDescriptor hipArrayCreate hipArrayDestroy hipArrayGetDescriptor hipArrayGetInfo hipBindTexture
    hipBindTexture2D hipBindTextureToArray hipBindTextureToMipmappedArray hipCreateSurfaceObject hipCreateTextureObject
    hipCtxDisablePeerAccess hipCtxEnablePeerAccess hipCtxGetApiVersion hipCtxGetCacheConfig hipCtxGetFlags
    hipCtxGetSharedMemConfig hipCtxSetCacheConfig hipCtxSetSharedMemConfig hipDestroyExternalMemory
    hipDestroyExternalSemaphore hipDestroySurfaceObject hipDestroyTextureObject hipDevResourceGenerateDesc
    hipDevSmResourceSplit hipDevSmResourceSplitByCount hipDeviceFlushGPUDirectRDMAWrites hipDeviceGetDevResource
    hipDeviceGetExecutionCtx hipDeviceGetGraphMemAttribute hipDeviceGetLuid hipDeviceGetP2PAttribute
    hipDeviceGetTexture1DLinearMaxWidth hipDeviceGraphMemTrim hipDevicePrimaryCtxSetFlags hipDeviceSetGraphMemAttribute
    hipDrvGraphAddMemFreeNode hipDrvGraphAddMemcpyNode hipDrvGraphAddMemsetNode hipDrvGraphExecMemcpyNodeSetParams
    hipDrvGraphExecMemsetNodeSetParams hipDrvGraphMemcpyNodeGetParams hipDrvGraphMemcpyNodeSetParams
    hipDrvMemDiscardAndPrefetchBatchAsync hipDrvMemDiscardBatchAsync hipEnableActivityCallback hipExecutionCtxDestroy
    hipExecutionCtxGetDevResource hipExecutionCtxGetDevice hipExecutionCtxGetId hipExecutionCtxRecordEvent
    hipExecutionCtxStreamCreate hipExecutionCtxSynchronize hipExecutionCtxWaitEvent hipExtDisableLogging
    hipExtEnableLogging hipExtGetLinkTypeAndHopCount hipExtMemcpyBatchAsync hipExtSetLoggingParams
    hipExternalMemoryGetMappedBuffer hipExternalMemoryGetMappedMipmappedArray hipFreeArray hipFreeMipmappedArray
    hipGLGetDevices hipGetChannelDesc hipGetMipmappedArrayLevel hipGetTextureAlignmentOffset
    hipGetTextureObjectResourceDesc hipGetTextureObjectResourceViewDesc hipGetTextureObjectTextureDesc
    hipGetTextureReference hipGraphAddBatchMemOpNode hipGraphAddExternalSemaphoresSignalNode
    hipGraphAddExternalSemaphoresWaitNode hipGraphAddMemAllocNode hipGraphAddMemFreeNode hipGraphAddMemcpyNodeFromSymbol
    hipGraphAddMemcpyNodeToSymbol hipGraphAddNode hipGraphBatchMemOpNodeGetParams hipGraphBatchMemOpNodeSetParams
    hipGraphChildGraphNodeGetGraph hipGraphClone hipGraphDebugDotPrint hipGraphDestroyNode
    hipGraphEventRecordNodeGetEvent hipGraphEventWaitNodeGetEvent hipGraphEventWaitNodeSetEvent
    hipGraphExecBatchMemOpNodeSetParams hipGraphExecChildGraphNodeSetParams hipGraphExecEventWaitNodeSetEvent
    hipGraphExecExternalSemaphoresSignalNodeSetParams hipGraphExecExternalSemaphoresWaitNodeSetParams
    hipGraphExecGetFlags hipGraphExecGetId hipGraphExecMemcpyNodeSetParamsFromSymbol
    hipGraphExecMemcpyNodeSetParamsToSymbol hipGraphExecNodeSetParams hipGraphExternalSemaphoresSignalNodeGetParams
    hipGraphExternalSemaphoresSignalNodeSetParams hipGraphExternalSemaphoresWaitNodeGetParams
    hipGraphExternalSemaphoresWaitNodeSetParams hipGraphGetEdges hipGraphGetId hipGraphGetRootNodes
    hipGraphHostNodeGetParams hipGraphInstantiateWithParams hipGraphKernelNodeCopyAttributes
    hipGraphKernelNodeGetAttribute hipGraphKernelNodeGetParams hipGraphKernelNodeSetAttribute
    hipGraphMemAllocNodeGetParams hipGraphMemFreeNodeGetParams hipGraphMemcpyNodeGetParams
    hipGraphMemcpyNodeSetParamsFromSymbol hipGraphMemcpyNodeSetParamsToSymbol hipGraphMemsetNodeGetParams
    hipGraphNodeFindInClone hipGraphNodeGetDependencies hipGraphNodeGetDependentNodes hipGraphNodeGetEnabled
    hipGraphNodeGetLocalId hipGraphNodeGetToolsId hipGraphNodeGetType hipGraphNodeSetEnabled hipGraphNodeSetParams
    hipGraphReleaseUserObject hipGraphRemoveDependencies hipGraphRetainUserObject hipGraphicsGLRegisterBuffer
    hipGraphicsGLRegisterImage hipGraphicsMapResources hipGraphicsResourceGetMappedPointer
    hipGraphicsSubResourceGetMappedArray hipGraphicsUnmapResources hipGraphicsUnregisterResource hipGreenCtxCreate
    hipImportExternalMemory hipImportExternalSemaphore hipInitActivityCallback hipInitDevice hipIpcCloseMemHandle
    hipIpcGetEventHandle hipIpcGetMemHandle hipIpcOpenEventHandle hipIpcOpenMemHandle hipKernelGetAttribute
    hipKernelGetLibrary hipKernelGetName hipKernelGetParamInfo hipKernelSetAttribute hipKernelSetAttributeForDevice
    hipKernelSetCacheConfig hipLibraryEnumerateKernels hipLibraryGetManaged hipLibraryGetModule hipLinkAddData
    hipLinkAddFile hipLinkComplete hipLinkCreate hipLinkDestroy hipMalloc3DArray hipMallocArray hipMallocMipmappedArray
    hipMemAddressFree hipMemAddressReserve hipMemCreate hipMemDiscardAndPrefetchBatchAsync hipMemDiscardBatchAsync
    hipMemExportToShareableHandle hipMemGetAccess hipMemGetAllocationGranularity hipMemGetAllocationPropertiesFromHandle
    hipMemGetDefaultMemPool hipMemGetHandleForAddressRange hipMemGetMemPool hipMemImportFromShareableHandle hipMemMap
    hipMemMapArrayAsync hipMemPoolExportPointer hipMemPoolExportToShareableHandle hipMemPoolGetAccess
    hipMemPoolGetAttribute hipMemPoolImportFromShareableHandle hipMemPoolImportPointer hipMemPoolSetAccess
    hipMemPrefetchBatchAsync hipMemRangeGetAttribute hipMemRangeGetAttributes hipMemRelease hipMemRetainAllocationHandle
    hipMemSetAccess hipMemSetMemPool hipMemUnmap hipMemcpy2DArrayToArray hipMemcpy2DFromArray hipMemcpy2DFromArrayAsync
    hipMemcpy2DToArray hipMemcpy2DToArrayAsync hipMemcpy3DBatchAsync hipMemcpy3DPeer hipMemcpy3DPeerAsync hipMemcpyAtoA
    hipMemcpyAtoD hipMemcpyAtoH hipMemcpyAtoHAsync hipMemcpyBatchAsync hipMemcpyDtoA hipMemcpyFromArray hipMemcpyHtoA
    hipMemcpyHtoAAsync hipMemcpyToArray hipMipmappedArrayCreate hipMipmappedArrayDestroy hipMipmappedArrayGetLevel
    hipMipmappedArrayGetMemoryRequirements hipModuleEnumerateFunctions hipModuleGetTexRef
    hipOccupancyAvailableDynamicSMemPerBlock hipOccupancyMaxActiveClusters hipOccupancyMaxPotentialClusterSize
    hipProfilerDisableExt hipProfilerEnableExt hipProfilerGetRecordsExt hipProfilerRegisterChunkCallbackExt
    hipProfilerStart hipProfilerStop hipRegisterActivityCallback hipRegisterApiCallback hipRegisterTracerCallback
    hipRemoveActivityCallback hipRemoveApiCallback hipSignalExternalSemaphoresAsync hipStreamBatchMemOp
    hipStreamBeginCaptureToGraph hipStreamCopyAttributes hipStreamGetAttribute hipStreamGetCaptureInfo_v2
    hipStreamGetDevResource hipStreamSetAttribute hipStreamUpdateCaptureDependencies hipStreamWaitValue32
    hipStreamWaitValue64 hipTexObjectCreate hipTexObjectDestroy hipTexObjectGetResourceDesc
    hipTexObjectGetResourceViewDesc hipTexObjectGetTextureDesc hipTexRefGetAddress hipTexRefGetAddressMode
    hipTexRefGetArray hipTexRefGetBorderColor hipTexRefGetFilterMode hipTexRefGetFlags hipTexRefGetFormat
    hipTexRefGetMaxAnisotropy hipTexRefGetMipMappedArray hipTexRefGetMipmapFilterMode hipTexRefGetMipmapLevelBias
    hipTexRefGetMipmapLevelClamp hipTexRefSetAddress hipTexRefSetAddress2D hipTexRefSetAddressMode hipTexRefSetArray
    hipTexRefSetBorderColor hipTexRefSetFilterMode hipTexRefSetFlags hipTexRefSetFormat hipTexRefSetMaxAnisotropy
    hipTexRefSetMipmapFilterMode hipTexRefSetMipmapLevelBias hipTexRefSetMipmapLevelClamp hipTexRefSetMipmappedArray
    hipUnbindTexture hipUserObjectCreate hipUserObjectRelease hipUserObjectRetain hipWaitExternalSemaphoresAsync
    hip_init
}

/// Profilers and debuggers ask these for text.
macro_rules! without_text {
    ($($name:ident)*) => {
        export!($(fn $name() -> *const c_char { (refuse(stringify!($name)), c"".as_ptr()).1 })*);
    };
}

without_text! {
    hipApiName hipGetCmdName amd_dbgapi_get_build_name amd_dbgapi_get_git_hash amd_dbgapi_get_build_id
}

/// HIP 5 and 6 export the run-time compiler, which needs no GPU. Its own library does the work, if it is installed.
fn compile(name: &str, parameters: [u64; 8]) -> u64 {
    const INTERNAL_ERROR: u64 = 11;
    let libraries = [format!("libhiprtc.so.{}", process::hip_major()), "libhiprtc.so".into()];
    let Some(address) = libraries.iter().find_map(|library| process::function_in(library.as_bytes(), name.as_bytes()))
    else {
        refuse(&format!("without libhiprtc, {name}"));
        return if name == "hiprtcGetErrorString" {
            c"libhiprtc is missing".as_ptr() as Address
        } else {
            INTERNAL_ERROR
        };
    };
    // SAFETY: each takes at most eight integers or pointers, and C ignores those that it does not take.
    let function: extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64) -> u64 =
        unsafe { std::mem::transmute(address) };
    let [a, b, c, d, e, f, g, h] = parameters;
    function(a, b, c, d, e, f, g, h)
}

macro_rules! compiler {
    ($($name:ident)*) => {
        export!($(fn $name(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64) -> u64 {
            compile(stringify!($name), [a, b, c, d, e, f, g, h])
        })*);
    };
}

compiler! {
    hiprtcAddNameExpression hiprtcCompileProgram hiprtcCreateProgram hiprtcDestroyProgram hiprtcGetBitcode
    hiprtcGetBitcodeSize hiprtcGetCode hiprtcGetCodeSize hiprtcGetErrorString hiprtcGetLoweredName hiprtcGetProgramLog
    hiprtcGetProgramLogSize hiprtcLinkAddData hiprtcLinkAddFile hiprtcLinkComplete hiprtcLinkCreate hiprtcLinkDestroy
    hiprtcVersion
}

/// `hipChannelFormatDesc`.
#[repr(C)]
pub struct Channels([i32; 4], u32);

export!(
    /// The constructors of a program's textures call this, whether it uses them or not.
    fn hipCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, kind: u32) -> Channels {
        Channels([x, y, z, w], kind)
    }

    /// Host code that an older clang has compiled converts `_Float16` with these two.
    fn __gnu_h2f_ieee(half: u16) -> f32 {
        let (exponent, fraction) = (i32::from(half >> 10 & 31), f32::from(half & 0x3ff));
        let size = match exponent {
            0 => fraction * 2f32.powi(-24),
            31 if fraction == 0.0 => f32::INFINITY,
            31 => f32::NAN,
            _ => (1024.0 + fraction) * 2f32.powi(exponent - 25),
        };
        if half >> 15 == 0 { size } else { -size }
    }

    fn __gnu_f2h_ieee(value: f32) -> u16 {
        const INFINITY: u32 = 0x7c00;
        let exponent = ((value.to_bits() >> 23 & 0xff) as i32 - 127).clamp(-14, 16);
        // Counted in its last place, a number that rounds up carries into the exponent.
        let units = (value.abs().min(65536.0) * 2f32.powi(10 - exponent)).round_ties_even() as u32;
        let size = if value.is_nan() { 0x7e00 } else { (((exponent + 14) << 10) as u32 + units).min(INFINITY) };
        (value.to_bits() >> 16 & 0x8000 | size) as u16
    }
);
