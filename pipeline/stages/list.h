/* The built-in stages, in the order of the manual. Each line stands for the descriptor
 * ct_stage_<name> in <name>.c. The includer defines CT_STAGE. */
CT_STAGE(write_nifti)
CT_STAGE(write_npy)
CT_STAGE(gaussian)
CT_STAGE(median)
CT_STAGE(morphology)
CT_STAGE(components)
CT_STAGE(fill_holes)
