// A textured surface with per-vertex lighting. Colours stay in sRGB, so the irradiance is
// gamma-encoded. Fragments below the floor are discarded.
// vertex
void main()
{
  vec3 ambient = mix(ground_colour, sky_colour, 0.5 + 0.5 * normal.z);
  vec3 irradiance = ambient + sun_colour * max(dot(normal, sun_direction), 0.0);
  colour_and_height = vec4(colour * pow(irradiance, vec3(1.0 / 2.2)), position.z);
  texture_uv = uv;
  gl_Position = world_to_clip * vec4(position, 1.0);
}
// fragment
void main()
{
  vec4 texel = texture(albedo_texture, fract(texture_uv));
  if (texel.a < 0.5 || colour_and_height.w < 0.0) {
    discard;
  }
  output_colour = vec4(texel.rgb * colour_and_height.rgb, 1.0);
}
