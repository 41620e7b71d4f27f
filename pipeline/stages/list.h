/* The built-in stages, in the order of the manual. Each line stands for the descriptor
 * ct_stage_<name> in <name>.c. The includer defines CT_STAGE. */
CT_STAGE(write_nifti)
CT_STAGE(write_npy)
