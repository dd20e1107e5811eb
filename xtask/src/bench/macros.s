; The inner loop of a matrix product, unrolled as hand-written kernels do it: registers by arithmetic on symbols.
.set v_address, 2
.set v_left, 8
.set v_right, 24
.set v_sum, 48

.macro fetch buffer, slice, pitch=272
	ds_read2_b32 v[v_left + 2 * \buffer : v_left + 2 * \buffer + 1], v[v_address] offset0:(\slice * \pitch / 4) % 200 offset1:255
.endm

.macro multiply slice, column
	.irp lane, 0, 1, 2
		.if (\slice ^ \lane) & 1
			v_fmac_f32 v[v_sum + (3 * \column + \lane) % 96], v[v_left + \lane], v[v_right + \column % 16]
		.else
			v_fma_f32 v[v_sum + (3 * \column + \lane) % 96], -v[v_left + \lane], v[v_right + \slice % 16], 0
		.endif
	.endr
.endm

.set slice, 0
.rept 30000
	fetch slice%8, slice
	multiply slice, slice/8
	.set slice, slice + 1
.endr
